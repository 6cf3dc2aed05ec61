version: 1
params: {filter: {}}
values: {words: "-k ${{ github.ref_name }}"}
platforms:
  cpu: {runs-on: x, container: "image:${{ params.filter }}"}
jobs:
  test:
    setup:
      - run: echo ${{ params.filter }}
      - {shell: python, run: "print('${{ github.event.pull_request.title }}')"}
    stages:
      - id: first
        run: pytest -k ${{ params.filter }} ${{ params.filter == '' && '-x' || '' }}
      - run: echo ${{ format('{0}', github.head_ref) }} ${{ values.words }}
      - {dir: "${{ github.event.pull_request.title }}", run: "echo ${{ github.event.number }}"}
      - {shell: python, run: "print(${{ steps.first.outputs.x }})"}
      - {recipe: pytest, with: {args: "${{ steps.first.outputs.x }}"}}
    after:
      - run: bash -c 'echo ${{ github.head_ref }}'
      - run: |
          cat <<'END'
          ${{ github.event.pull_request.body }}
          END
      - {shell: python, run: "print('${{ steps.ci-driver.outputs.x }}')"}
      - {env: {FILTER: "${{ params.filter }}"}, run: "echo ${{ env.FILTER }}"}
      - run: echo ${{ inputs.filter }}
      - {shell: "sudo bash {0}", run: "echo ${{ toJSON(steps) }}"}
