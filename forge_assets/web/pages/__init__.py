"""A file for each question. A page gathers values, and the template of its name shows them."""
