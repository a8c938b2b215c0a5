"""House prices from two columns, then from all: python examples/house_prices.py train.csv

The file is the training table of Kaggle's House Prices, from Dean De Cock's Ames data (2011).
"""

import sys

import numpy as np

from neurofit import NetworkRegressor, NeuronRegressor, read_table


def main(path: str) -> None:
    houses = read_table(path)
    prices, two_columns = houses["SalePrice"], houses.select("GrLivArea", "OverallQual")
    start = 0.01 * np.random.RandomState(3).randn(4)[2:]  # as in the published run
    neuron = NeuronRegressor(solver="bgd", learning_rate=1.2, max_iter=100, init=start)
    neuron.fit(two_columns, prices)
    print("Scaled weights:", neuron.networks_[0].weights[0].round(8))
    predicted = neuron.predict([[1710, 7], [1200, 6], [2200, 8]])
    print("Three houses:", ", ".join(f"{price:,.0f}" for price in predicted))

    every_column = houses.drop("SalePrice")
    for name, model, X in (
        ("The neuron on two columns", NeuronRegressor(), two_columns),
        ("The network on all columns", NetworkRegressor(), every_column),
    ):
        error = model.fit(X[:1100], prices[:1100]).evaluate(X[1100:], prices[1100:])["mae"]
        print(f"{name} misses unseen houses by ${error:,.0f} on average.")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 2 else sys.exit(__doc__)
