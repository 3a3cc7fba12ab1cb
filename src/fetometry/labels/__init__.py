"""Users' labels, in the forms that their tools save, and what they mean."""
