from types import SimpleNamespace

from rlcanon.studies import figure


def test_an_arm_without_a_curve_has_no_panel_and_the_others_keep_their_colours(monkeypatch):
    monkeypatch.setattr(figure, "_saved", lambda drawn, path: drawn)
    scores = {arm: {"return": [1.0, 2.0]} for arm in ("cloning", "playing")}
    curves = {"cloning": [[[5, 1]], []], "playing": [[[5, 1], [10, 2]]] * 2}
    drawn = figure.draw(SimpleNamespace(title="", by_generation=False), scores, curves, None)
    (panel,) = drawn.subfigs[0].axes
    assert (panel.get_title(), panel.lines[0].get_color()) == ("playing", "C1")
