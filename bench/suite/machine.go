package main

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
)

// A machine is the hardware and the versions behind a report. What cannot be
// found is left empty.
type machine struct {
	System    string            `json:"system"`
	CPU       string            `json:"cpu"`
	Cores     int               `json:"cores"`
	CoresUsed int               `json:"cores_used"`
	Memory    string            `json:"memory"`
	Versions  map[string]string `json:"versions"`
}

func (s *suite) describeMachine(ctx context.Context) machine {
	commit, _ := output(ctx, "git", "-C", s.root, "describe", "--always", "--dirty")
	java, _ := output(ctx, s.java, "--version")
	versions := map[string]string{"go": runtime.Version(), "weir": commit, "java": firstMatch(`(.*)`, java)}
	pom := contents(filepath.Join(s.root, "bench", "peers", "pom.xml"))
	for _, property := range regexp.MustCompile(`<([\w.-]+)\.version>([^<]+)<`).FindAllStringSubmatch(pom, -1) {
		versions[property[1]] = property[2]
	}
	return machine{
		System:    runtime.GOOS + "/" + runtime.GOARCH,
		CPU:       firstMatch(`model name\s*: (.*)`, contents("/proc/cpuinfo")),
		Cores:     runtime.NumCPU(),
		CoresUsed: min(s.cores, runtime.NumCPU()),
		Memory:    firstMatch(`MemTotal:\s*(.*)`, contents("/proc/meminfo")),
		Versions:  versions,
	}
}

// newestJava looks where Linux distributions install JDKs, since the one on the
// PATH is often an older and slower one.
func newestJava() string {
	java, newest := "java", 0
	releases, _ := filepath.Glob("/usr/lib/jvm/*/release")
	for _, release := range releases {
		if version, _ := strconv.Atoi(firstMatch(`JAVA_VERSION="(\d+)`, contents(release))); version > newest {
			java, newest = filepath.Join(filepath.Dir(release), "bin", "java"), version
		}
	}
	return java
}

func contents(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func firstMatch(pattern, text string) string {
	if groups := regexp.MustCompile(pattern).FindStringSubmatch(text); groups != nil {
		return groups[1]
	}
	return ""
}
