"""index_add gives the gradient of the added rows, even if the table needs none."""

import numpy as np
import paddle


def main(train_table=False):
    weights, picks = np.arange(8, dtype="float32").reshape(4, 2), [3, 1]
    table = paddle.to_tensor(np.zeros((4, 2), "float32"), stop_gradient=not train_table)
    rows = paddle.to_tensor(np.ones((2, 2), "float32"), stop_gradient=False)
    summed = paddle.index_add(table, paddle.to_tensor(picks), 0, rows)
    total = (summed * paddle.to_tensor(weights)).sum()
    total.backward()
    np.testing.assert_array_equal(rows.grad.numpy(), weights[picks])


if __name__ == "__main__":
    main()
