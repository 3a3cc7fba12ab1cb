"""Users' tables: reading CSV and workbooks, dates, and matching rows to files and exams."""
