"""The matrix: many builds, listed in the settings file."""

from wheelforge.pipeline.matrices.expand import Matrix, MatrixJob, matrix
from wheelforge.pipeline.matrices.run import JobResult, MatrixError, MatrixResult, build_matrix

__all__ = ["JobResult", "Matrix", "MatrixError", "MatrixJob", "MatrixResult", "build_matrix", "matrix"]
