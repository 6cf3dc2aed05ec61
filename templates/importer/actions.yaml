# What an action does, by its name in lower case, so that `import` knows which commands it may pass
# on its way to `setup` or `after`. The first that fits wins. An action that none fits passes none.
#
# fetch   writes files at its `path`
# upload  only reads the files at its `path`
# tool    installs or prepares the programs that `tools` matches; by default, those in its name
- {uses: '^actions/(checkout|download-artifact|cache|cache/restore)$', role: fetch}
- {uses: '/action-download-artifact$', role: fetch}
- {uses: '^actions/(upload-artifact|cache/save)$|^codecov/|/upload-sarif$', role: upload}
- {uses: 'setup-(python|uv|miniconda|micromamba|pixi)$', role: tool, tools: 'python|\bpip|\buv\b|\.py\b|conda|mamba|pixi|venv|pytest'}
- {uses: 'setup-node$', role: tool, tools: '\b(node|npm|npx|yarn|pnpm)'}
- {uses: 'rust-(toolchain|cache)$', role: tool, tools: '\brust|cargo'}
- {uses: 'ccache', role: tool, tools: 'ccache|cmake|ninja|\bmake\b'}
- {uses: '^docker/(login|setup-\w+)-action$', role: tool, tools: docker}
- {uses: 'disk-space|build-space|harden-runner', role: tool, tools: '.'}
- {uses: '/.*(setup|install|toolchain|get-cmake)', role: tool}
