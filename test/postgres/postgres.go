// Package postgres runs a PostgreSQL server of the tests' own.
package postgres

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

// Password is the user's, so that a test can look for it where it must not be.
const Password = "planted-database-password"

// nobody is who the server runs as under root, which it refuses to be.
const nobody = 65534

// ErrNotInstalled is for a test to skip on.
var ErrNotInstalled = errors.New("PostgreSQL's initdb is neither on PATH nor where Debian puts it")

// Server listens on a free port.
type Server struct {
	bin, dir, hosts string
	port            int
	databases       atomic.Int64
}

// Start makes a server that listens on loopback, and on any more addresses.
func Start(addresses ...string) (s *Server, err error) {
	initdb, err := exec.LookPath("initdb")
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		initdb = found[len(found)-1]
	} else if err != nil {
		return nil, ErrNotInstalled
	}
	s = &Server{bin: filepath.Dir(initdb), hosts: strings.Join(append(addresses, "127.0.0.1"), ",")}
	if s.dir, err = os.MkdirTemp("", "postgres"); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s.port = listener.Addr().(*net.TCPAddr).Port
	err = errors.Join(listener.Close(), os.WriteFile(filepath.Join(s.dir, "password"), []byte(Password), 0o644))
	if os.Getuid() == 0 {
		err = errors.Join(err, os.Chown(s.dir, nobody, nobody))
	}
	if err == nil {
		err = s.run("initdb", "-D", "data", "-U", "podium", "--pwfile", "password", "-A", "md5", "-E", "UTF8", "--no-locale", "--no-sync")
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(s.dir, "data", "pg_hba.conf"), []byte("host all all samenet md5\n"), 0o600)
	}
	if err == nil {
		err = s.control("start")
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.dir))
	}
	return s, nil
}

func (s *Server) run(program string, args ...string) error {
	cmd := exec.Command(filepath.Join(s.bin, program), args...)
	cmd.Dir, cmd.Env = s.dir, []string{"PGPASSWORD=" + Password}
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, out)
	}
	return nil
}

func (s *Server) control(action string) error {
	options := fmt.Sprintf("-p %d -h %s -k '' -c max_connections=200", s.port, s.hosts)
	return s.run("pg_ctl", action, "-D", "data", "-l", "log", "-w", "-m", "immediate", "-o", options)
}

// Restart ends the server as a crash would, and starts it again.
func (s *Server) Restart() error { return s.control("restart") }

// Close ends the server and removes its files.
func (s *Server) Close() error { return errors.Join(s.control("stop"), os.RemoveAll(s.dir)) }

// NewDatabase makes an empty one, and returns its URL on loopback.
func (s *Server) NewDatabase() (string, error) {
	name := "podium" + strconv.FormatInt(s.databases.Add(1), 10)
	err := s.run("createdb", "-h", "127.0.0.1", "-p", strconv.Itoa(s.port), "-U", "podium", name)
	return fmt.Sprintf("postgres://podium:%s@127.0.0.1:%d/%s?sslmode=disable", Password, s.port, name), err
}

// Shared is a server that the first test to need it starts.
type Shared struct {
	once   sync.Once
	server *Server
	err    error
}

// Database returns the URL of an empty database, or skips the test if there can be none.
func (s *Shared) Database(t testing.TB) string {
	t.Helper()
	s.once.Do(func() { s.server, s.err = Start() })
	if errors.Is(s.err, ErrNotInstalled) {
		t.Skip(s.err)
	} else if s.err != nil {
		t.Fatal(s.err)
	}
	address, err := s.server.NewDatabase()
	if err != nil {
		t.Fatal(err)
	}
	return address
}

// Close ends the server, if it was started.
func (s *Shared) Close() {
	if s.server != nil {
		_ = s.server.Close()
	}
}
