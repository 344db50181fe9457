"""Readers of decision records, plan notes and recorded knowledge."""
