# A recipe for rattler-build. Build it with `make conda`.
package:
  name: numawise
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  # Fortran module files belong to one compiler, so only their sources are packaged. A run path in the libraries that
  # users' programs load would bring this environment's libraries in with them, so those get none.
  script:
    - make -j"$CPU_COUNT" install PREFIX="$PREFIX" FORTRAN= DEPS=/nonexistent
    - patchelf --remove-rpath "$PREFIX"/lib/libnumawise-pin.so "$PREFIX"/lib/libnumawise-marker.so.1
    - patchelf --remove-rpath "$PREFIX"/lib/libnumawise-record.so
  dynamic_linking:
    binary_relocation:
      - bin/*
      - lib/libnumawise.so.1
      - lib/numawise/decoder.so
      - lib/numawise/elfutils.so
      - lib/numawise/openmp.so
      - lib/numawise/scotch.so
      - lib/numawise/tbb.so

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - make
    - patchelf
    - pkg-config
  host:
    - cli11 >=2.1
    - elfutils
    - fmt >=8
    - libgomp
    - libhwloc >=2.4
    - libnuma
    - libscotch * int32_*
    - rapidjson >=1.1
    - tbb-devel >=2021
  run:
    - libscotch * int32_*
  ignore_run_exports:
    # Only their headers are used.
    from_package:
      - cli11
      - fmt
      - rapidjson

tests:
  - script:
      - topo | grep '^NUMA domains'
      - pin -c N --verify true | grep '^Findings'
      - perfctr -g SOFTWARE true | grep page-faults
      - perfctr --analyze --json true | grep '"functions"'
      - bench -t triad --size 1MB -i 10 | grep '^Verified. *yes'
      - bench jacobi --size 32x32x32 --sweeps 2 --samples 1 --runtime openmp --runtime tbb

about:
  summary: Topology, pinning, hardware counters and benchmarks for one node
  license: MIT
  license_file: LICENSE
