"""The recipe for Spack 1.0 and later: spack repo add launch/spack_repo/sluice && spack install sluice."""

from pathlib import Path

from spack.package import conflicts, depends_on, license, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Sluice(CMakePackage):  # type: ignore[misc]
    """Apache Spark's model as one native C++23 MPI program."""

    # The clone that holds this recipe.
    git = Path(__file__).resolve().parents[5].as_uri()

    license("Apache-2.0")
    version("main", branch="main")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@4.4:", type="build")
    depends_on("cli11@2.1:", type="build")
    depends_on("eigen@3.4:", type="build")
    depends_on("nlohmann-json", type="build")
    depends_on("xxhash", type="build")
    depends_on("mpi", type=("build", "link", "run"))
    depends_on("boost@1.81: +context +serialization")
    depends_on("fmt@9:")
    depends_on("hdf5@1.10: +mpi")
    depends_on("libdeflate")
    depends_on("libpng")
    depends_on("zlib-api")
    depends_on("zstd")

    conflicts("%gcc@:15", msg="Sluice needs GCC 16 or later")

    def cmake_args(self) -> list[str]:
        return [
            self.define("SLUICE_TESTS", False),
            self.define("SLUICE_SQL", False),
            self.define("MPI_CXX_COMPILER", self.spec["mpi"].mpicxx),
        ]
