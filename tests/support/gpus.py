"""Stands in for AMD's GPU driver: a tree like the one that KFD keeps in sysfs."""

GIB = 1 << 30
VERSIONS = {
    "gfx90a": 90010,
    "gfx942": 90402,
    "gfx950": 90500,
    "gfx1036": 100306,
    "gfx1101": 110001,
    "gfx1201": 120001,
}


class Gpus:
    def __init__(self, sysroot):
        self.sysroot = sysroot
        self.count = 0

    def write(self, path, text=""):
        file = self.sysroot / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(str(text))
        return file

    def node(self, number, name, text):
        return self.write(f"sys/class/kfd/kfd/topology/nodes/{number}/{name}", text)

    def add(self, target, used=0, unique_id=None):
        """A 100 GiB device, whose render node is renderD128, renderD136 and so on."""
        minor = 128 + 8 * self.count
        self.count += 1
        self.node(0, "properties", "cpu_cores_count 8\nsimd_count 0\ngfx_target_version 0\n")
        self.node(self.count, "gpu_id", 1000 + self.count)
        self.node(self.count, "mem_banks/0/properties", f"heap_type 1\nsize_in_bytes {100 * GIB}\n")
        self.write("dev/kfd")
        self.write(f"dev/dri/renderD{minor}")
        self.use(minor, used)
        return self.node(
            self.count,
            "properties",
            f"simd_count 1216\nsimd_per_cu 4\ngfx_target_version {VERSIONS[target]}\n"
            f"drm_render_minor {minor}\nlocation_id {self.count << 8}\n"
            f"unique_id {unique_id or 0xE3AA140F9A5F9E30 + self.count}\n",
        )

    def use(self, minor, gibibytes):
        self.write(f"sys/class/drm/renderD{minor}/device/mem_info_vram_total", 100 * GIB)
        self.write(f"sys/class/drm/renderD{minor}/device/mem_info_vram_used", gibibytes * GIB)
