version: 1
env: {TOP: "${{ secrets.KEY }}"}
platforms:
  cpu: {runs-on: x, env: {OF_PLATFORM: "${{ secrets.KEY }}"}}
recipes:
  upload:
    inputs: {to: here}
    stages: [{run: "upload ${{ inputs.to }}", env: {TOKEN: "${{ secrets.UPLOAD }}"}}]
caches:
  model: {path: model, key: "*.yaml", env: {TOKEN: "${{ secrets.KEY }}"}, stages: [run: make]}
jobs:
  test:
    needs: model
    secrets: [KEY]
    env: {FINE: "${{ secrets.key }}", OTHER: "Bearer ${{ secrets.OTHER }}"}
    stages:
      - {run: "login ${{ secrets.KEY }}", env: {ALL: "${{ toJSON(secrets) }}"}}
      - {recipe: upload, if: secrets.KEY, with: {to: "${{ secrets.KEY }}"}}
