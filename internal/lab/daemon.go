package lab

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
)

// Daemon is a `weir run` in a lab.
type Daemon struct {
	*Process
	// Config is the path of its configuration file, and Socket that of its control socket.
	Config, Socket string

	host   Host
	binary string
}

// StartWeir is LaunchWeir, and then waits until the daemon is shaping.
func (l *Lab) StartWeir(host Host, config string, flags ...string) (*Daemon, error) {
	return shaping(l.LaunchWeir(host, config, flags...))
}

// StartWeirThrough is StartWeir by a shell command, which must exec "$@".
func (l *Lab) StartWeirThrough(host Host, command, config string) (*Daemon, error) {
	return shaping(l.launch(host, []string{"bash", "-c", command, "bash"}, config, nil))
}

func shaping(d *Daemon, err error) (*Daemon, error) {
	if err != nil {
		return nil, err
	}
	return d, d.Await(func() error {
		_, err := d.Ask("status")
		return err
	})
}

// LaunchWeir starts `weir run` on a host, with a socket of its own and the given text as its
// configuration file. With an empty text there is no file.
func (l *Lab) LaunchWeir(host Host, config string, flags ...string) (*Daemon, error) {
	return l.launch(host, nil, config, flags)
}

func (l *Lab) launch(host Host, wrapper []string, config string, flags []string) (*Daemon, error) {
	binary, err := Binary()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(l.Dir, "weir")
	if err != nil {
		return nil, err
	}
	d := &Daemon{Socket: filepath.Join(dir, "control.sock"), host: host, binary: binary}
	args := slices.Concat(wrapper, []string{binary, "run", "--socket", d.Socket}, flags)
	if config != "" {
		d.Config = filepath.Join(dir, "weir.toml")
		if err := os.WriteFile(d.Config, []byte(config), 0o600); err != nil {
			return nil, err
		}
		args = append(args, "--config", d.Config)
	}
	d.Process, err = l.Start(host, args[0], args[1:]...)
	return d, err
}

// Ask runs a client command, such as "status", against the daemon and returns its output.
func (d *Daemon) Ask(command string, flags ...string) (string, error) {
	return d.host.Run(d.binary, append([]string{command, "--socket", d.Socket}, flags...)...)
}

// Status returns `weir status --json`.
func (d *Daemon) Status() (Status, error) {
	var status Status
	text, err := d.Ask("status", "--json")
	if err == nil {
		err = json.Unmarshal([]byte(text), &status)
	}
	return status, err
}
