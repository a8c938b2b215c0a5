"""Sales from a TV budget: python examples/tv_marketing.py tvmarketing.csv

The file has the TV and Sales columns of the Advertising data in James, Witten, Hastie and
Tibshirani, An Introduction to Statistical Learning.
"""

import sys

from neurofit import DivergenceError, NeuronRegressor, read_table


def main(path: str) -> None:
    table = read_table(path)
    budget, sales = table.select("TV"), table["Sales"]
    print(NeuronRegressor().fit(budget, sales).summary(), end="\n\n")

    descent = {"solver": "bgd", "learning_rate": 1.2, "max_iter": 30}
    predicted = NeuronRegressor(**descent).fit(budget, sales).predict([[50], [120], [280]])
    print(
        "By gradient descent, budgets of 50, 120 and 280 sell",
        ", ".join(f"{p:.3f}" for p in predicted),
    )

    # One mean and one deviation for both columns leave the input off centre.
    both = table.to_numpy()
    both = (both - both.mean()) / both.std()
    try:
        NeuronRegressor(scale=None, **descent).fit(both[:, :1], both[:, 1])
    except DivergenceError as error:
        print("The same run on badly centred data:", error)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 2 else sys.exit(__doc__)
