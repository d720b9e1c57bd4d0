# For RHEL 9 and its rebuilds (with EPEL), Fedora and SUSE. Build it with `make rpm`.
# RHEL 8's hwloc and fmt are too old: use the portable tarball there.

Name:           numawise
Version:        0.1.0
Release:        1%{?dist}
Summary:        Topology, pinning, hardware counters and benchmarks for one node
License:        MIT
Source0:        %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  make
BuildRequires:  pkgconfig(hwloc) >= 2.4
BuildRequires:  pkgconfig(fmt) >= 8
BuildRequires:  pkgconfig(numa)
BuildRequires:  pkgconfig(libdw)
BuildRequires:  cli11-devel >= 2.1
BuildRequires:  rapidjson-devel >= 1.1
# perfctr --analyze decodes instructions with one of these. If yours lacks it, add RPM_FLAGS='--without decoder'.
%bcond_without decoder
%if %{with decoder}
%ifarch aarch64
BuildRequires:  pkgconfig(capstone) >= 4
%else
BuildRequires:  zydis-devel >= 4
%endif
%endif
%if 0%{?suse_version} && 0%{?suse_version} < 1600
BuildRequires:  gcc13-c++
%else
BuildRequires:  gcc-c++ >= 11
%endif
%if 0%{?suse_version}
Recommends:     libpfm4 libncurses6
%else
Recommends:     libpfm ncurses-libs
%endif

# The programs find their libraries in ../lib, whatever the distribution calls its own directory.
%global own_libdir %{_prefix}/lib
# Link-time optimisation would leave the static marker library without machine code.
%global _lto_cflags %{nil}
# liblikwid.so is a link for builds that ask for it, and must not stand in for LIKWID's package.
%global __provides_exclude_from ^%{own_libdir}/numawise/
# Fortran module files belong to one compiler, so only their sources are packaged.
%global settings PREFIX=%{_prefix} FORTRAN= PYTHON_SITE=

%description
topo describes a machine, pin places threads and pages and verifies it,
perfctr counts what the hardware did, and bench measures what it could do.
They need no privileges, and work on any x86-64 or aarch64 CPU.

%prep
%autosetup

%build
%make_build %{settings} CFLAGS='%{optflags}' CXXFLAGS='%{optflags}' LDFLAGS='%{?build_ldflags}'

%install
%make_install %{settings}
%if 0%{?python3_sitelib:1}
echo %{_datadir}/numawise/python | install -D -m 644 /dev/stdin %{buildroot}%{python3_sitelib}/numawise.pth
%endif
mv %{buildroot}%{own_libdir}/pkgconfig %{buildroot}%{_datadir}
# RPM finds dependencies only in files that are executable.
find %{buildroot}%{own_libdir} -type f -name '*.so*' -exec chmod 755 {} +

%post -p /sbin/ldconfig
%postun -p /sbin/ldconfig

%files
%license LICENSE
%doc README.md docs
%{_bindir}/*
%{_includedir}/numawise
%{own_libdir}/libnumawise*
%{own_libdir}/numawise
%{own_libdir}/cmake/numawise
%{_datadir}/numawise
%{?python3_sitelib:%{python3_sitelib}/numawise.pth}
%{_datadir}/pkgconfig/*.pc
%{_datadir}/bash-completion/completions/*
%{_datadir}/zsh/site-functions/*
%{_mandir}/man?/*
