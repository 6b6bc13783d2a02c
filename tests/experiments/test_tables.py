import numpy as np
import pandas as pd
import pytest

from twinlib.experiments import latex_table, mean_scores, rank_tests, summary_table

SCORES = {"z": [[0.7, 0.8, 0.9], [0.5, 0.5, 0.5]], "a": [[0.9, 0.8, 0.7], [0.6, 0.62, 0.64]]}


def test_summary_keeps_the_order_and_uses_the_sample_deviation(results_of):
    table = summary_table(results_of(SCORES, ["wine", "iris"]))
    assert table.to_dict("split") == {
        "index": ["wine", "iris"],
        "columns": ["z", "a"],
        "data": [["80.0 ± 10.0", "80.0 ± 10.0"], ["50.0 ± 0.0", "62.0 ± 2.0"]],
    }


def test_one_fold_has_no_deviation_and_a_missing_pair_has_a_dash(results_of):
    results = results_of({"a": [-0.25, -0.0001], "b": [-0.5]})
    table = summary_table(results, percent=False, digits=2)
    assert table.to_numpy().tolist() == [["-0.25", "-0.50"], ["0.00", "–"]]
    assert r"set 1 & \textbf{0.00} & -- \\" in latex_table(results, percent=False, digits=2)


def test_latex_marks_every_best_mean(results_of):
    text = latex_table(results_of(SCORES), caption="Accuracy in %", label="tab:my_study")
    assert text.splitlines() == [
        r"\begin{table}",
        r"\centering",
        r"\caption{Accuracy in \%}",
        r"\label{tab:my_study}",
        r"\begin{tabular}{lrr}",
        r"\toprule",
        r"Data set & z & a \\",
        r"\midrule",
        r"set 0 & \textbf{80.0 $\pm$ 10.0} & \textbf{80.0 $\pm$ 10.0} \\",
        r"set 1 & 50.0 $\pm$ 0.0 & \textbf{62.0 $\pm$ 2.0} \\",
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]


@pytest.mark.parametrize(
    ("name", "escaped"),
    [
        ("R&D_50% #1 $x$", r"R\&D\_50\% \#1 \$x\$"),
        (r"\input{f}", r"\textbackslash{}input\{f\}"),
        ("a^b~c<d", r"a\textasciicircum{}b\textasciitilde{}c\textless{}d"),
        ("[raw]\n\n*", "{[}raw] {*}"),
        ("a>b|c", r"a\textgreater{}b\textbar{}c"),
        ('5"', r"5\UseTextSymbol{T1}{\textquotedbl}"),
        ("'rbf' Parkinson's", r"\textquotesingle{}rbf\textquotesingle{} Parkinson's"),
        ("!`a", r"!\textasciigrave{}a"),
        ("a-b---c,,d", r"a-b-\kern0pt{}-\kern0pt{}-c,\kern0pt{},d"),
    ],
)
def test_names_stay_text_in_latex(results_of, name, escaped):
    lines = latex_table(results_of({name: [0.5]}, [name])).splitlines()
    assert lines[2] == rf"Data set & {escaped} \\"
    assert lines[4].startswith(f"{escaped} & ")


def test_names_stay_text_in_a_notebook(results_of):
    html = summary_table(results_of({"<b>x</b>": [0.5]}, ["<i>"]))._repr_html_()
    assert "&lt;b&gt;x" in html
    assert "<i>" not in html


def test_bad_input_is_named(results_of):
    results = results_of(SCORES)
    with pytest.raises(ValueError, match="twice"):
        mean_scores(pd.concat([results, results]))
    with pytest.raises(ValueError, match=r"lack the columns \['fold'\]"):
        mean_scores(results.drop(columns="fold"))
    with pytest.raises(ValueError, match="'a' on 'set 0' is NaN"):
        mean_scores(results_of({"a": [[0.5, np.nan]]}))
    with pytest.raises(ValueError, match="label may hold"):
        latex_table(results, label="a}b")


@pytest.mark.parametrize("read", [latex_table, summary_table, mean_scores, rank_tests])
def test_only_one_column_of_numbers_can_be_read(results_of, read):
    results = results_of(SCORES)
    results["params"] = [{"c1": 1}] * len(results)
    with pytest.raises(ValueError, match=r"'params' does not hold numbers.*'score'"):
        read(results, "params")
    with pytest.raises(TypeError, match="the name of one column"):
        read(results, ["score", "fit_time"])


def test_means_that_print_alike_are_all_bold(results_of):
    text = latex_table(results_of({"a": [0.9512], "b": [0.9508], "c": [0.9504]}))
    assert r"set 0 & \textbf{95.1} & \textbf{95.1} & 95.0 \\" in text


def test_times_and_closing_rows(results_of):
    results = results_of({"a": [0.9, 0.7], "b": [0.8, 0.7]})
    results["fit_time"] = [0.002, 2, 0.004, 4]
    text = latex_table(results, times=True, mean_row=True, rank_row=True, wins_of="a")
    assert text.splitlines() == [
        r"\begin{tabular}{lrrrr}",
        r"\toprule",
        r" & \multicolumn{2}{c}{a} & \multicolumn{2}{c}{b} \\",
        r"\cmidrule(lr){2-3} \cmidrule(lr){4-5}",
        r"Data set & Score & Time (s) & Score & Time (s) \\",
        r"\midrule",
        r"set 0 & \textbf{90.0} & 0.00200 & 80.0 & 0.00400 \\",
        r"set 1 & \textbf{70.0} & 2.00 & \textbf{70.0} & 4.00 \\",
        r"\midrule",
        r"Mean & \textbf{80.0} & 1.00 & 75.0 & 2.00 \\",
        r"Mean rank & \textbf{1.25} &  & 1.75 &  \\",
        r"W/T/L of a &  &  & 1/1/0 &  \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_a_mean_over_different_data_sets_is_refused(results_of):
    with pytest.raises(ValueError, match="'b' has no score"):
        latex_table(results_of({"a": [0.9, 0.7], "b": [0.8]}), mean_row=True)


@pytest.mark.parametrize("form", [str, lambda name: [name], lambda name: {name: name}])
def test_only_marked_names_are_latex(results_of, form):
    results = results_of({r"$\nu$-TSVM": [0.5], "$x$": [0.4]})
    assert r"Data set & $\nu$-TSVM & \$x\$ \\" in latex_table(results, latex=form(r"$\nu$-TSVM"))


def test_a_caption_can_be_marked(results_of):
    text = latex_table(results_of(SCORES), caption="$R^2$", latex=["$R^2$"])
    assert r"\caption{$R^2$}" in text


@pytest.mark.parametrize("column", ["score", "RMSE", "neg_RMSE"])
def test_errors_are_positive_in_their_own_unit_and_the_lowest_is_bold(results_of, column):
    results = results_of({"a": [-1234.6, -3e-12], "b": [-1500, -2e-12]})
    results = results.assign(metric="neg_RMSE").eval("neg_RMSE = score\nRMSE = -score")
    lines = latex_table(results, column).splitlines()
    assert lines[4] == r"set 0 & \textbf{1235} & 1500 \\"
    assert lines[5] == r"set 1 & 0.00000000000300 & \textbf{0.00000000000200} \\"


def test_a_regressors_score_is_not_per_cent(results_of):
    results = results_of({"a": [0.8514]}).assign(task="regression", metric="r2")
    assert summary_table(results).iloc[0, 0] == "0.851"
