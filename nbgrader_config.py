c = get_config()

c.CourseDirectory.course_id = "knn"

# `nbgrader autograde`, `nbgrader generate_feedback` and Formgrader's buttons go through heldout.
# Without these lines they would mark the visible checks only.
c.Autograde.exporter_class = "heldout.hooks.autograde.GradeWithHeldout"
c.GenerateFeedback.exporter_class = "heldout.hooks.feedback.HeldoutReport"
