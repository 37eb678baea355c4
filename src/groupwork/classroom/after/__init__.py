"""After a lesson: paper sheets, the report, students' cards, progress and exports."""
