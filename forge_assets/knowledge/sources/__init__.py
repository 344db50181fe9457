"""Readers of instruction files, specs, decision records, plan notes and recorded knowledge."""
