"""What a search gives, and the forms in which it is handed on: tables, sheets and exports."""
