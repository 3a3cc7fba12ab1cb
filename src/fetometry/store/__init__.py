"""What a results folder keeps, in SQLite: images, exams, decisions, and the files that it wrote."""
