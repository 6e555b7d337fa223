# On a version tag: builds the engine on each platform, and attaches the npm packages to a draft release.
# Publishing to npm is a separate, manual step.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  pack:
    strategy:
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Check that the tag is the package's version
        run: test "$GITHUB_REF_NAME" = "v$(node -p "require('./package.json').version")"
      - run: rustup update stable --no-self-update
      - run: npm run pack:host
      - name: Run the engine
        run: dist/token-optimizer replay tests/snapshots/edit-and-reread.jsonl
      - name: Keep one copy of the extension's package
        if: matrix.os != 'ubuntu-22.04'
        run: rm dist/packages/pi-token-optimizer-[0-9]*.tgz
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist/packages/*.tgz

  release:
    needs: pack
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" ./*.tgz --draft --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
