"""The instrument: servers, load and measurement."""
