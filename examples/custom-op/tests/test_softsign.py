import unittest

import numpy as np
import softsign_op
from one_operator import model_of
from tflite_runtime.interpreter import Interpreter, InterpreterWithCustomOps

MODEL = model_of("Softsign", [2, 2])


class SoftsignTest(unittest.TestCase):
    def test_the_model_runs_with_the_operator(self):
        interpreter = InterpreterWithCustomOps([softsign_op.register], model_content=MODEL)
        interpreter.allocate_tensors()
        interpreter.set_tensor(0, np.array([[-3, 0], [1, 4]], np.float32))
        interpreter.invoke()
        np.testing.assert_allclose(interpreter.get_tensor(1), [[-0.75, 0], [0.5, 0.8]], rtol=1e-6)

    def test_it_does_not_run_without(self):
        with self.assertRaisesRegex(RuntimeError, "Softsign"):  # noqa: PT027 (it needs no pytest)
            Interpreter(model_content=MODEL).allocate_tensors()
