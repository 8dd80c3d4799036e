//go:build real

package kafka_test

import (
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/testing/testserver"
	"github.com/weirstream/weir/internal/testing/testserver/daemon"
	"github.com/weirstream/weir/source/kafka"
	"github.com/weirstream/weir/stream"
)

// A cluster is three real brokers, numbered from 1, that a test may kill. Broker 1
// is also the only controller.
type cluster struct {
	listeners
	admin   *kgo.Client
	brokers map[int32]*daemon.Daemon
	folders map[int32]string
}

// The steps share one cluster, since it is slow to start, and the last two break it.
func TestOnThreeBrokers(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	t.Run("right logins", c.admit)
	t.Run("wrong logins", func(t *testing.T) { c.refuse(t, "it refused the login: check the user name and password") })
	t.Run("a damaged disk", c.damagedDisk)
	t.Run("a moving leader", c.movingLeader)
	t.Run("idle partitions", c.idlePartitions)
	diverging := c.fixtureOn(t, 2, 3)
	diverging.produce(0, "on both brokers")
	t.Run("a dying broker", c.dyingBroker)
	c.uncleanElection(diverging)
}

func startCluster(t *testing.T) *cluster {
	c := &cluster{listeners: listeners{identity: selfSigned(t)}, brokers: map[int32]*daemon.Daemon{}, folders: map[int32]string{}}
	controller := daemon.Port()
	for id := int32(1); id <= 3; id++ {
		c.folders[id] = t.TempDir()
		settings := c.settings(t, id, controller)
		printed := testserver.Command(t, nil, "env", "-C", c.folders[id], "KAFKA_SETTINGS="+settings,
			testserver.Script(t, "prepare-server"), "kafka", "0", controller)
		lines := strings.Split(strings.TrimSpace(printed), "\n")
		c.brokers[id] = daemon.Start(t, c.folders[id], lines[0], slices.Insert(lines[1:], 1, "-XX:TieredStopAtLevel=1")...)
	}
	c.admin = testserver.KafkaClient(t, c.open[:1])
	c.addScramUser(t, 1, sha256.New)
	c.addScramUser(t, 2, sha512.New)
	testserver.CreateTopic(t, c.open, secureTopic, 3, nil) // A broker that leads a partition knows the user.
	return c
}

func (c *cluster) settings(t *testing.T, id int32, controller string) string {
	listen := func(addresses *[]string) string {
		*addresses = append(*addresses, "127.0.0.1:"+daemon.Port())
		return (*addresses)[len(*addresses)-1]
	}
	roles, listeners := "broker", fmt.Sprintf("PLAINTEXT://%s,SSL://%s,SASL_PLAINTEXT://%s,SASL_SSL://%s",
		listen(&c.open), listen(&c.mutual), listen(&c.sasl), listen(&c.saslTLS))
	if id == 1 {
		roles, listeners = "broker,controller", listeners+",CONTROLLER://127.0.0.1:"+controller
	}
	c.writeIdentity(t, c.folders[id])
	lines := []string{
		fmt.Sprint("node.id=", id), "process.roles=" + roles, "listeners=" + listeners,
		"listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL",
		"default.replication.factor=3", "min.insync.replicas=2", "offsets.topic.replication.factor=3",
		"transaction.state.log.replication.factor=3", "transaction.state.log.min.isr=2",
		"ssl.keystore.type=PEM", "ssl.keystore.location=identity.pem",
		"ssl.truststore.type=PEM", "ssl.truststore.location=identity.pem", "ssl.client.auth=required",
		"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
	}
	for _, name := range []string{"sasl_plaintext", "sasl_ssl"} {
		const login = "listener.name.%s.%s.sasl.jaas.config=org.apache.kafka.common.security.%s required %s;"
		lines = append(lines,
			fmt.Sprintf(login, name, "plain", "plain.PlainLoginModule", "user_"+user+"="+strconv.Quote(plainPassword)),
			fmt.Sprintf(login, name, "scram-sha-256", "scram.ScramLoginModule", ""),
			fmt.Sprintf(login, name, "scram-sha-512", "scram.ScramLoginModule", ""))
	}
	return strings.Join(lines, "\n")
}

func (c *cluster) writeIdentity(t *testing.T, folder string) {
	certificate := c.identity.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	require.NoError(t, err)
	both := slices.Concat(
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "identity.pem"), both, 0o600))
}

func (c *cluster) addScramUser(t *testing.T, mechanism int8, hash func() hash.Hash) {
	const iterations = 4096
	salt := []byte("salt")
	salted, err := pbkdf2.Key(hash, scramPassword, salt, iterations, hash().Size())
	require.NoError(t, err)
	req := &kmsg.AlterUserSCRAMCredentialsRequest{Upsertions: []kmsg.AlterUserSCRAMCredentialsRequestUpsertion{
		{Name: user, Mechanism: mechanism, Iterations: iterations, Salt: salt, SaltedPassword: salted},
	}}
	resp, err := req.RequestWith(t.Context(), c.admin)
	require.NoError(t, err)
	require.NoError(t, kerr.ErrorForCode(resp.Results[0].ErrorCode))
}

// fixtureOn makes a topic of one partition that is only on these brokers.
func (c *cluster) fixtureOn(t *testing.T, replicas ...int32) *fixture {
	f := fixtureOn(t, c.open[:1], 1, map[string]string{"min.insync.replicas": "1"})
	c.move(f, replicas...)
	return f
}

// move returns once the first of replicas leads, and the others are in sync.
func (c *cluster) move(f *fixture, replicas ...int32) {
	req := kmsg.NewPtrAlterPartitionAssignmentsRequest()
	req.Topics = []kmsg.AlterPartitionAssignmentsRequestTopic{
		{Topic: f.topic, Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Replicas: replicas}}},
	}
	resp, err := req.RequestWith(f.Context(), c.admin)
	require.NoError(f, err)
	require.NoError(f, kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode))
	c.elect(f, preferred, replicas...)
}

const preferred, unclean = 0, 1

// elect holds elections until inSync are the replicas in sync, led by the first.
func (c *cluster) elect(f *fixture, kind int8, inSync ...int32) {
	daemon.Await(f, func(t *assert.CollectT) {
		election := kmsg.NewPtrElectLeadersRequest()
		election.ElectionType, election.Topics = kind, []kmsg.ElectLeadersRequestTopic{{Topic: f.topic, Partitions: []int32{0}}}
		_, err := c.admin.SeedBrokers()[0].Request(f.Context(), election)
		require.NoError(t, err)
		resp, err := (&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &f.topic}}}).RequestWith(f.Context(), c.admin.SeedBrokers()[0])
		require.NoError(t, err)
		require.NotEmpty(t, resp.Topics[0].Partitions, "this broker has not heard of the topic yet")
		assert.Equal(t, inSync[0], resp.Topics[0].Partitions[0].Leader)
		assert.ElementsMatch(t, inSync, resp.Topics[0].Partitions[0].ISR)
	})
}

func (c *cluster) damagedDisk(t *testing.T) {
	f := c.fixtureOn(t, 1)
	f.produce(0, "good")
	f.produce(0, "damaged")
	f.produce(0, "after")
	path := filepath.Join(c.folders[1], "data", f.topic+"-0", "00000000000000000000.log")
	segment, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte(strings.Replace(string(segment), "damaged", "dam@ged", 1)), 0o600))

	err = f.failure()
	assert.ErrorIs(t, err, kafka.ErrCorrupt)
	assert.ErrorContains(t, err, "partition "+f.topic+"/0: cannot read the record batch at offset 1")

	f.expire(2) // The way out that the error gives.
	f.config.SkipLost = true
	assert.Equal(t, []string{"after"}, f.values())
}

func (c *cluster) movingLeader(t *testing.T) {
	f := c.fixtureOn(t, 1)
	job := f.follow()
	for _, leader := range []int32{2, 3, 1} {
		f.produce(0, fmt.Sprint("before ", leader))
		c.move(f, leader)
		f.produce(0, fmt.Sprint("after ", leader))
		job.expect(fmt.Sprint("before ", leader), fmt.Sprint("after ", leader))
	}
	job.stop()
}

func (c *cluster) idlePartitions(t *testing.T) {
	const partitions = 1000
	f := c.fixtureOn(t, 1) // New partitions have as few replicas.
	f.growTo(partitions)
	var connections atomic.Int64
	f.config.Brokers, f.config.TLS, f.config.Refresh = c.mutual, c.identity.Clone(), 0
	f.config.TLS.VerifyConnection = func(tls.ConnectionState) error {
		connections.Add(1)
		return nil
	}
	job := f.follow()
	for _, p := range []int{0, 500, 999} {
		f.produce(p, strconv.Itoa(p))
		job.expect(strconv.Itoa(p))
	}
	job.stop()
	assert.Less(t, connections.Load(), int64(10*len(c.brokers)))
	testserver.DeleteTopic(t, f.brokers, f.topic)
}

// dyingBroker kills broker 3 under a job that copies one topic to another.
func (c *cluster) dyingBroker(t *testing.T) {
	f, want := fixtureOn(t, c.open[:2], 3, nil), numbered("n", 600)
	output, copied := testserver.Topic(t, f.brokers, 3), new(atomic.Int64)
	f.config.Brokers = c.open[2:]
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() {
		ended <- f.runJob(ctx, false, func(job *stream.Job) {
			job.Subscribe(func(r stream.Report) { copied.Add(int64(r.Records)) })
			job.Read("in", kafka.Read(f.config, kafka.Value)).Write("out", sinkLike(t, f.config, output))
		})
	}()
	awaitCopies := func(n int) {
		daemon.Await(t, func(t *assert.CollectT) { assert.EqualValues(t, n, copied.Load(), "%s", f.log) })
	}
	for i := range 6 {
		if i == 3 {
			awaitCopies(300)
			c.brokers[3].Kill()
		}
		f.produce(i%3, want[100*i:100*i+100]...)
	}
	awaitCopies(len(want))
	stop()
	require.NoError(t, <-ended)

	var got []string
	for _, r := range testserver.Consume(t, f.brokers, output, 3) {
		got = append(got, string(r.Value))
	}
	assert.Equal(t, want, slices.Sorted(slices.Values(got)))
}

// uncleanElection needs a topic on brokers 2 and 3, and broker 3 dead.
func (c *cluster) uncleanElection(f *fixture) {
	c.elect(f, preferred, 2)
	f.produce(0, "only on broker 2")
	job := f.follow()
	job.expect("on both brokers", "only on broker 2")

	c.brokers[2].Kill()
	c.brokers[3].Restart()
	c.elect(f, unclean, 3)
	assert.ErrorIs(f, job.wait(), kafka.ErrTruncated)

	f.produce(0, "the old offset", "looks valid")
	err := f.failure()
	assert.ErrorIs(f, err, kafka.ErrTruncated)
	assert.ErrorContains(f, err, "but that epoch now ends at 1")
}
