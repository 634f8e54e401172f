"""Plain results turned into tables, figures and pages. Nothing is computed here."""
