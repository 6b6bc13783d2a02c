title: Twin Support Vector Machines
author: The twinlib project
copyright: "2027"

only_build_toc_files: true
exclude_patterns: [_build, ".*", "**.ipynb_checkpoints", dist, my-notebooks, "my-course*", tests, tools, twinlib, "*.md"]

# Pages show the saved outputs, which `make test` checks against a fresh run.
execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

bibtex_bibfiles: [book/references.bib]

sphinx:
  local_extensions:
    api_links: tools
    drop_checks: tools
    keep_punctuation: tools
    lettered_equations: tools
    page_buttons: tools
    parameter_search: tools
    slide_marks: tools
    slider_figures: tools
    zoom_figures: tools
  recursive_update: true
  config:
    # The whole list, because Jupyter Book's own includes Thebe, which breaks with a script error.
    extensions:
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx_design
      - sphinx_book_theme
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx.ext.viewcode
      - sphinxcontrib.bibtex
      - sphinx_exercise
      - sphinx_proof
      - sphinx-mathjax-offline
      - api_links
      - drop_checks
      - keep_punctuation
      - lettered_equations
      - page_buttons
      - parameter_search
      - slide_marks
      - slider_figures
      - zoom_figures
    language: en
    numfig_format: {section: Chapter %s}
    bibtex_reference_style: author_year
    # Otherwise a solution's title is a link, and a click on it unfolds the wrong solution.
    exercise_style: solution_follow_exercise
    # Copy an example's code, without its prompts and output.
    copybutton_prompt_text: '>>> |\.\.\. ?'
    copybutton_prompt_is_regexp: true
    html_static_path: [book/_static]
    html_css_files: [book.css, print.css]
    html_js_files: [book.js]
    html_copy_source: false  # The download button saves the worked notebook instead.
    html_scaled_image_link: false  # A tap on a figure enlarges it in place.
    html_show_copyright: false
    # Summaries are fetched page by page, which a browser forbids for files on disk.
    html_show_search_summary: false
    html_theme_options:
      # With the default, there are two search boxes and no sidebar on a phone.
      navbar_persistent: []

    # The API reference. Types are given in the docstrings, as plain text.
    add_module_names: false
    autodoc_member_order: bysource
    autodoc_typehints: none
    default_role: literal
    smartquotes_action: De  # Dashes and ellipses only: curled quotes would spoil default values.
    napoleon_custom_sections: [[Attributes, params_style]]
    napoleon_google_docstring: false
    napoleon_use_param: false
    napoleon_use_rtype: false
    toc_object_entries_show_parents: hide
