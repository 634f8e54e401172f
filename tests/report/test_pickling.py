import pickle

import bigexpr
from tests import cohorts


def test_a_result_can_be_pickled_once_its_figures_are_drawn():
    result = bigexpr.train(cohorts.counts().matrix(), "label", folds=0)
    for figure in result.figures.values():
        assert figure.axes
    again = pickle.loads(pickle.dumps(result))
    assert again.to_html() == result.to_html()
    assert list(again.figures) == list(result.figures)
