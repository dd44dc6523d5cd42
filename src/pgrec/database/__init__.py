"""Talking to PostgreSQL: connections, the schema, settings, and finding users and movies."""
