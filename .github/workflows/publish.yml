# Tests every change. A push to main also publishes the book, the slides, the PDF and the notebooks.
# Set up once, on GitHub: Settings > Pages > Source > GitHub Actions.
name: Test and publish

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-latest
    # The tests' fonts, browser and LaTeX are Debian's.
    container: python:3.11-bookworm
    timeout-minutes: 45
    permissions:
      contents: read
      pages: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Find the site's address
        id: pages
        if: github.ref == 'refs/heads/main'
        uses: actions/configure-pages@v5
      - name: Install system packages
        run: bash .ci/install-system
      - name: Test, and build the site
        run: make test site
        env:
          BOOK_URL: ${{ steps.pages.outputs.base_url }}
          BOOK_REPOSITORY: ${{ github.repository }}
      - if: github.ref == 'refs/heads/main'
        uses: actions/upload-pages-artifact@v4
        with:
          path: _build/site
      - if: github.ref == 'refs/heads/main'
        uses: actions/upload-artifact@v4
        with:
          name: worked-notebooks
          path: _build/site/worked.zip

  # Colab and Binder open notebooks from a repository only. Each run replaces this branch.
  notebooks:
    if: github.ref == 'refs/heads/main'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: worked-notebooks
      - name: Push the worked notebooks to their branch
        run: |
          unzip -q worked.zip
          cd worked
          git init --quiet
          git add --all
          git -c user.name="github-actions[bot]" \
            -c user.email="github-actions[bot]@users.noreply.github.com" \
            commit --quiet --message "Notebooks of $GITHUB_SHA"
          git push --force "$REMOTE" HEAD:refs/heads/published-notebooks
        env:
          REMOTE: https://x-access-token:${{ github.token }}@github.com/${{ github.repository }}

  deploy:
    needs: notebooks
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
