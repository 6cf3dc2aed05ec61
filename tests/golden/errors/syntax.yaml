version: 1
ignore: [*.md]
