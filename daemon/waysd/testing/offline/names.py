from waysd.workspace.grading.names import Names

__all__ = ["Names"]
