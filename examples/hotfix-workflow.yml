# For the repository of your provisioning scripts: builds the hotfix that a pull request would ship.
# It expects the channel in hotfixes/, and pulumi-aks-bootstrap among the repository's dev dependencies.
name: hotfix

on:
  pull_request:
    branches: ["release/**"]
    paths: ["parts/linux/cloud-init/artifacts/**"]

permissions:
  contents: read

env:
  IMAGE_VERSION: "202608.14.0"
  IMAGE_COMMIT: v0.20260814.0

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          # The image's commit, and the last build's, must be in the clone.
          fetch-depth: 0
          ref: ${{ github.event.pull_request.head.sha }}
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: npm ci
      - name: Build
        run: >-
          npx aks-bootstrap hotfix build --repo . --base "$IMAGE_COMMIT" --image-version "$IMAGE_VERSION"
          --out hotfixes --json >hotfix-result.json
      - name: Say what it ships
        run: |
          jq -r '"### Hotfix \(.version)", (.files[] | "- `\(.source)` to `\(.path)` on \(.distros | join(", "))")' \
            hotfix-result.json >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: hotfixes
          path: hotfixes
          include-hidden-files: true
