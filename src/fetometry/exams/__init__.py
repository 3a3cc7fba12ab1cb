"""From one patient's facts to her pregnancies, exams and fetuses: `assess`."""
