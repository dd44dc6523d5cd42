"""Self-contained HTML files: the evaluation report and the picks page."""
