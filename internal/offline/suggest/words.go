package suggest

import (
	"slices"
	"strings"
	"unicode"
)

// vocabulary is a set of words in lower case.
type vocabulary map[string]bool

func wordSet(text string) vocabulary {
	set := vocabulary{}
	for word := range strings.FieldsSeq(text) {
		set[word] = true
	}
	return set
}

// Words in the names of fields and topics. A name's words are also looked up joined,
// so that lastseen stands for last_seen and lastSeen.
var (
	clockWords = wordSet(`time timestamp ts tst date datetime epoch millis clock utc unixtime unixts minutets localtime systime
		lastseen lastchanged lastupdated lastreported receivedat createdat timems tsms timestampms elapsed`)
	sequenceWords = wordSet(`seq sequence seqno seqnum sequencenumber fcnt framecounter msgid messageid msgcount packetid
		entryid record recordid rowid sampleid readingid`)
	// uniqueWords name a message, where no value comes twice.
	uniqueWords = wordSet(`id uuid guid mid msgid messageid traceid correlationid deduplicationid nonce`)
	linkWords   = wordSet(`linkquality lqi rssi snr rsrp rsrq sinr dbm signalstrength signalquality wifisignal`)
	// radioWords are link quality only beside one of the linkWords.
	radioWords = wordSet(`noise freq signal`)
	// radioObjects hold nothing but how a message was received.
	radioObjects = wordSet(`rxinfo txinfo rxmetadata`)

	deviceWords     = wordSet(`device dev deveui eui machine sensor node serial mac imei model host hostname station meter asset vehicle tags`)
	identifierWords = wordSet(`id uid uuid name address addr number no index`)
	// readerWords are devices whose name is also used for what they read.
	readerWords = wordSet(`sensor meter line`)
	// labelWords name what may be written in digits, but is no amount.
	labelWords = wordSet(`id uid uuid name channel address addr port table line cell zone slot sn nr code badge card order batch lot
		version firmware fw type subtype protocol`)
	// addressWords are labels of a device wherever they take turns, and codeWords never are.
	addressWords = wordSet(`id channel address addr`)
	codeWords    = wordSet(`code badge card order batch lot version firmware fw`)
	stateWords   = wordSet(`state status mode availability available lwt online connected contact occupancy presence
		error fault alarm step gear program flags`)
	// faultWords make a whole number a code, and alarmWords a topic one of events, wherever they stand.
	faultWords        = wordSet(`error errors fault faults alarm alarms warning warnings flags bits word dtc`)
	alarmWords        = wordSet(`alarm alarms alert alerts`)
	availabilityWords = wordSet(`availability available lwt online connected status`)

	quantityWords = wordSet(`temperature temp celsius fahrenheit dewpoint humidity hum moisture pressure power apower watts watt
		energy kwh total voltage volts current amps frequency illuminance lux co voc tvoc pm rain wind speed rpm flow level weight
		distance vibration torque load cpu memory battery batt rssi uptime`)
	// counterWords are quantities that add up.
	counterWords = wordSet(`energy kwh total rain uptime`)
	// addingWords name what is summed, unless beside one of the gaugeWords. So do incrementWords,
	// which are a running total only where the capture shows it.
	addingWords = wordSet(`energy consumption consumed yield rain rainfall precipitation precip litres liters gallons
		waterl waterm gasm volume usage count steps qty quantity amount`)
	gaugeWords = wordSet(`power w kw watts rate intensity flow level tank battery remaining stored capacity price probability particle radar
		cpu memory mem ram disk`)
	energyUnits    = wordSet(`wh kwh mwh`)
	incrementWords = wordSet(`delta increment pulses impulses tips parts pieces`)
	// stoppableWords are quantities that fall to nothing, or nearly, when a machine stops.
	stoppableWords = wordSet(`power apower watts watt w kw current amps speed vel velocity rpm flow vibration torque load`)
	// settingWords name what a person chooses, unless beside one of the sensorWords.
	settingWords = wordSet(`brightness bri dim dimmer setpoint set sp target desired setting settings preset volume color colour ct
		hue saturation position pos tilt percentage threshold limit max min comfort`)
	sensorWords = wordSet(`lux illuminance lat latitude lon lng longitude x y z`)
	// settableWords are quantities that are settings on a device with one of the adjustableWords.
	settableWords   = wordSet(`level speed`)
	adjustableWords = wordSet(`dimmer light lights lamp lamps bulb blind blinds shutter shutters cover fan`)
	// supplyWords are quantities that a button reports of itself.
	supplyWords = wordSet(`battery batt voltage`)
	// genericWords leave it to the topic to say what a value is.
	genericWords = wordSet(`payload value val v state reading data`)
	// asideWords say nothing of what a device measures.
	asideWords = wordSet(`unit units uom quality series topic entityid`)

	latitudeWords  = wordSet(`lat latitude`)
	longitudeWords = wordSet(`lon lng long longitude`)
	// fixWords come with a position, and describe it.
	fixWords = wordSet(`acc accuracy vac alt altitude ele elevation vel velocity speed cog history heading bearing
		hdop sats satellites batt battery p`)

	// eventFieldWords name a field that tells of something that just happened.
	eventFieldWords = wordSet(`action event eventtype actiontype click clicked press pressed button buttonevent btn
		gesture scene trigger cmd command ring keypress doorbell knock tap`)
	eventObjects = wordSet(`rfreceived irreceived events`)
	// eventTopicWords name a source of events. Press is missing, since it is also a machine.
	eventTopicWords = wordSet(`button buttons btn doorbell bell click action actions scene remote keypad keyfob scan scanner
		barcode rfid trigger gesture cmd command commands`)
	// feedWords name a topic of events, unless its messages hold measurements.
	feedWords = wordSet(`event events log logs logging press notification notifications`)
)

// Whole values, in lower case.
var (
	pressValues = wordSet(`press pressed click clicked single double triple long short hold release released toggle ring ding tap
		single_press double_press long_press short_press single_push double_push long_push single_click double_click long_click`)
	// idleValues say in an event field that nothing happened.
	idleValues = wordSet(`none idle false 0 telemetry update report status heartbeat`)
	// restingValues are states, even where they never change.
	restingValues = wordSet(`off closed false 0 no clear online offline ok alive connected disconnected idle standby stopped
		running locked normal unavailable unknown`)
	// activeValues are states where they end, and else events.
	activeValues = wordSet(`on open true 1 yes detected motion unlocked active`)
)

// words is a name split at punctuation, digits and capitals, in lower case.
type words []string

func split(name string) (w words) {
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
		start, afterLower := 0, false
		for i, r := range part {
			if afterLower && unicode.IsUpper(r) {
				w, start = append(w, strings.ToLower(part[start:i])), i
			}
			afterLower = unicode.IsLower(r)
		}
		w = append(w, strings.ToLower(part[start:]))
	}
	return w
}

// are reports whether the whole name is in v.
func (w words) are(v vocabulary) bool { return v[strings.Join(w, "")] }

// have reports whether the whole name, or one of its words, is in v.
func (w words) have(v vocabulary) bool { return w.last(v) != "" || w.are(v) }

// endIn reports whether the whole name, or its last word, is in v.
func (w words) endIn(v vocabulary) bool { return len(w) > 0 && (v[w[len(w)-1]] || w.are(v)) }

// last returns the last of the words that is in v, or "".
func (w words) last(v vocabulary) string {
	for _, word := range slices.Backward(w) {
		if v[word] {
			return word
		}
	}
	return ""
}

// stem drops the parts of a name that have a digit, so that plug-1 and plug-a4f3 have the same.
func stem(name string) string {
	parts := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for i, part := range parts {
		if digit := strings.IndexFunc(part, unicode.IsDigit); digit >= 0 {
			parts[i] = strings.TrimRight(part[:digit], "abcdefABCDEF")
		}
	}
	return strings.Join(parts, "")
}
