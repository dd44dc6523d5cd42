FROM python:3.15-slim

WORKDIR /src
COPY pyproject.toml README.md ./
COPY migrations migrations
COPY sql sql
COPY src src
RUN pip install --no-cache-dir .

WORKDIR /work
ENV PYTHONUNBUFFERED=1
CMD ["pgrec", "--help"]
