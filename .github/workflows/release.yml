# Builds and tries the self-contained app on each system. A tag such as v0.2.0 also gets a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  app:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: windows, runner: windows-2022 }
          - { system: macos, runner: macos-14 }
          # A Linux program runs only where the C library is as new as the one that it was built with.
          - { system: linux, runner: ubuntu-22.04 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    env:
      ARCHIVE: groupwork-${{ matrix.system }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v6
      - name: Build the app, and try it
        run: bundle/build --listen
      - name: Pack it
        working-directory: dist
        run: |
          case $RUNNER_OS in
            Windows) 7z a -mx=9 "$ARCHIVE.zip" groupwork ;;
            macOS) ditto -c -k --keepParent groupwork "$ARCHIVE.zip" ;;
            *) tar -cJf "$ARCHIVE.tar.xz" groupwork ;;
          esac
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.ARCHIVE }}
          path: dist/${{ env.ARCHIVE }}.*
          if-no-files-found: error
      - name: Run the core tests
        # Under CI, a test that lacks the real data or Chromium would fail. Here it is skipped.
        run: |
          uv pip install --python build/environment -c constraints.txt -e ".[speech,test]"
          programs=build/environment/bin
          [[ -d $programs ]] || programs=build/environment/Scripts
          env -u CI "$programs/pytest" -n auto tests/data tests/formats tests/classroom \
            --ignore tests/classroom/microphones --ignore-glob '*browser*' --ignore tests/classroom/test_lan.py

  draft:
    if: github.ref_type == 'tag'
    needs: app
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Attach the downloads to a draft release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --title "$GITHUB_REF_NAME" --notes "See CHANGELOG.md." groupwork-*
