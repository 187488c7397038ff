"""The parts of the page that are cards and tables, as plain data for the templates."""
