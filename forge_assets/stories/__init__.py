"""The optional written layers: extracts and a wiki that cite their evidence. Internal."""
