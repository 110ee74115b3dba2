"""Files, arrays and tables → pictures. The only code that knows formats."""
