"""Setting a department's own measurements beside ours."""
