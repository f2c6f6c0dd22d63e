package main

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/interceptor"
	"github.com/pion/webrtc/v4"
	"golang.org/x/sync/errgroup"

	"github.com/weir-shaper/weir/internal/lab"
)

// opusPayloadType is the one that pion offers.
const opusPayloadType = 111

// callByWebRTC bundles audio and video from ffmpeg on one flow, with ICE, DTLS, SRTP and RTCP.
func callByWebRTC(ctx context.Context, l *lab.Lab, length time.Duration, talk func(func(context.Context) error) error) (err error) {
	caller, err := newWebRTCPeer(l.Client, lab.Client4)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, caller.hangUp()) }()
	callee, err := newWebRTCPeer(l.Server, lab.Server4)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, callee.hangUp()) }()
	callee.OnTrack(func(track *webrtc.TrackRemote, _ *webrtc.RTPReceiver) { discard(track.Read) })

	tracks := map[string]*webrtc.TrackLocalStaticRTP{}
	for clip, codec := range map[string]string{opusClip: webrtc.MimeTypeOpus, h264Clip: webrtc.MimeTypeH264} {
		if tracks[clip], err = webrtc.NewTrackLocalStaticRTP(webrtc.RTPCodecCapability{MimeType: codec}, clip, "call"); err != nil {
			return err
		}
		sender, err := caller.AddTrack(tracks[clip])
		if err != nil {
			return err
		}
		go discard(sender.Read)
	}
	if err := caller.connect(ctx, callee); err != nil {
		return err
	}
	return talk(func(ctx context.Context) error {
		group, ctx := errgroup.WithContext(ctx)
		for clip, track := range tracks {
			group.Go(func() error { return feedTrack(ctx, l, clip, length, track) })
		}
		return group.Wait()
	})
}

// discard reads until the call ends, because pion acts on RTP and RTCP only as they are read.
func discard(read func([]byte) (int, interceptor.Attributes, error)) {
	buffer := make([]byte, fullPacketBytes)
	for {
		if _, _, err := read(buffer); err != nil {
			return
		}
	}
}

// webRTCPeer has one socket, which keeps it on its host whatever thread pion runs on.
type webRTCPeer struct {
	*webrtc.PeerConnection
	socket ice.UDPMux
}

func newWebRTCPeer(host lab.Host, address netip.Addr) (webRTCPeer, error) {
	conn, err := listenUDP(host, address)
	if err != nil {
		return webRTCPeer{}, err
	}
	peer := webRTCPeer{socket: webrtc.NewICEUDPMux(nil, conn)}
	var settings webrtc.SettingEngine
	settings.SetICEUDPMux(peer.socket)
	settings.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4})
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	peer.PeerConnection, err = webrtc.NewAPI(webrtc.WithSettingEngine(settings)).NewPeerConnection(webrtc.Configuration{})
	if err != nil {
		return webRTCPeer{}, errors.Join(err, peer.socket.Close())
	}
	return peer, nil
}

func (p webRTCPeer) hangUp() error { return errors.Join(p.Close(), p.socket.Close()) }

func (p webRTCPeer) connect(ctx context.Context, callee webRTCPeer) error {
	offer, err := p.CreateOffer(nil)
	if err != nil {
		return err
	}
	if err := p.tell(callee, offer); err != nil {
		return err
	}
	answer, err := callee.CreateAnswer(nil)
	if err != nil {
		return err
	}
	if err := callee.tell(p, answer); err != nil {
		return err
	}
	deadline := time.Now().Add(30 * time.Second)
	for p.ConnectionState() != webrtc.PeerConnectionStateConnected {
		if time.Now().After(deadline) {
			return errors.New("the WebRTC session did not connect")
		}
		if err := pause(ctx, 10*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// tell hands a description to the other peer, with all candidates in it.
func (p webRTCPeer) tell(other webRTCPeer, description webrtc.SessionDescription) error {
	gathered := webrtc.GatheringCompletePromise(p.PeerConnection)
	if err := p.SetLocalDescription(description); err != nil {
		return err
	}
	<-gathered
	return other.SetRemoteDescription(*p.LocalDescription())
}

// feedTrack has ffmpeg play a clip into a track, over the client's loopback.
func feedTrack(ctx context.Context, l *lab.Lab, clip string, length time.Duration, track *webrtc.TrackLocalStaticRTP) error {
	// ffmpeg sends RTCP to the next port, so each clip has an address of its own.
	loopback := map[string]string{opusClip: "127.0.0.1", h264Clip: "127.0.0.2"}[clip]
	conn, err := listenUDP(l.Client, netip.MustParseAddr(loopback))
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.Go(func() error {
		err := sendRTP(ctx, l, clip, length, conn.LocalAddr().(*net.UDPAddr).AddrPort())
		return errors.Join(err, conn.Close())
	})
	if _, err = io.Copy(track, conn); errors.Is(err, net.ErrClosed) {
		err = nil
	}
	return errors.Join(err, group.Wait())
}

func listenUDP(host lab.Host, address netip.Addr) (conn *net.UDPConn, err error) {
	err = host.Do(func() (err error) {
		conn, err = net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.AddrPortFrom(address, 0)))
		return err
	})
	return conn, err
}
