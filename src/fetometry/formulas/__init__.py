"""Published equations and charts. They know nothing of exams."""
