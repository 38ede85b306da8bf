package main

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net"
	"strings"
	"time"
)

// stub talks to qemu's gdb server. It keeps its first error, after which calls
// return zeros.
type stub struct {
	conn net.Conn
	in   *bufio.Reader
	err  error
}

func dial(socket string) (*stub, error) {
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("unix", socket)
		if err == nil {
			return &stub{conn: conn, in: bufio.NewReader(conn)}, nil
		} else if time.Now().After(deadline) {
			return nil, err
		}
	}
}

func (s *stub) ask(packet string) string {
	if s.err != nil {
		return ""
	}
	var sum byte
	for _, b := range []byte(packet) {
		sum += b
	}
	// The leading + acknowledges the last reply.
	_, s.err = fmt.Fprintf(s.conn, "+$%s#%02x", packet, sum)
	if s.err != nil {
		return ""
	}
	var reply string
	reply, s.err = s.in.ReadString('#')
	if s.err == nil {
		_, s.err = s.in.Discard(2)
	}
	_, reply, _ = strings.Cut(strings.TrimSuffix(reply, "#"), "$")
	return reply
}

// resume sends a packet that runs the program until its next trap.
func (s *stub) resume(packet string) {
	if reply := s.ask(packet); s.err == nil && !strings.HasPrefix(reply, "T05") {
		s.err = fmt.Errorf("the program stopped with %q", reply)
	}
}

func (s *stub) runTo(addr uint64, packet string) {
	s.ask(fmt.Sprintf("Z0,%x,2", addr))
	s.resume(packet)
	s.ask(fmt.Sprintf("z0,%x,2", addr))
}

func (s *stub) loadBias() (bias uint64) {
	if _, err := fmt.Sscanf(s.ask("qOffsets"), "Text=%x", &bias); s.err == nil {
		s.err = err
	}
	return bias
}

func (s *stub) bytes(packet string, least int) []byte {
	b, err := hex.DecodeString(s.ask(packet))
	if err == nil && len(b) >= least {
		return b
	}
	if s.err == nil {
		s.err = fmt.Errorf("qemu refused %q", packet)
	}
	return make([]byte, least)
}

func (s *stub) registers(t *target) registers {
	b := s.bytes("g", len(t.order)*int(t.word))
	r := registers{target: t}
	for _, i := range t.order {
		r.r = append(r.r, littleEndian(b[i*int(t.word):][:t.word]))
	}
	if t.isARM() {
		r.cpsr = littleEndian(b[len(b)-4:])
	}
	return r
}

func littleEndian(b []byte) uint64 {
	var word [8]byte
	copy(word[:], b)
	return binary.LittleEndian.Uint64(word[:])
}

func (s *stub) memory(start, end uint64) []byte {
	const packetBytes = 2000
	const most = 64 << 20
	if end > start+most && s.err == nil {
		s.err = fmt.Errorf("sp is %#x, too far below the first frame at %#x", start, end)
	}
	end = min(end, start+most)
	data := []byte{}
	for ; start < end; start += packetBytes {
		n := min(end-start, packetBytes)
		data = append(data, s.bytes(fmt.Sprintf("m%x,%x", start, n), int(n))...)
	}
	return data
}
