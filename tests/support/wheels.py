from support.github_api import zipped


def wheel(name, version, tag="py3-none-any", says=None, program=None):
    """Its file's name and bytes. Importing it, or running the command of its name, prints `says`."""
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": f"print({says or f'{name} {version}'!r})\ndef main(): pass\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
    }
    if program:
        del files[f"{info}/entry_points.txt"]
        files[f"{name}-{version}.data/scripts/{name.replace('_', '-')}"] = program
    record = "".join(f"{file},,\n" for file in [*files, f"{info}/RECORD"])
    return {f"{name}-{version}-{tag}.whl": zipped(files | {f"{info}/RECORD": record})}


def inside(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}
