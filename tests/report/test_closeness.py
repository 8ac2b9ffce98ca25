from kernelmean.comparison.closer.api import closer


def test_the_figure_and_the_notebook_lead_with_the_answer(rng):
    reference, x, y = rng.normal(size=(3, 50))
    result = closer(reference, x + 2, y)
    figure = result.plot()
    assert figure.get_suptitle() == result.summary
    assert tuple(figure.axes[1].lines[1].get_xdata()) == result.difference_interval
    assert result.summary in result._repr_html_()
