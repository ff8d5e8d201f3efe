"""Recording a run: its records, the inspector's details, and the stored trace."""
