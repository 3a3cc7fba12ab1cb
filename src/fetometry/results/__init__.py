"""What a results folder keeps: records, and reviewers' decisions."""
