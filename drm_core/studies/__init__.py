"""The studies: their parameters, tasks, tables and reports."""
