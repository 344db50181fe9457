"""Tables, node and edge types, settings and errors. Internal."""

VERSION = "0.2.0"
